"""Running a Siamese network, with no PyTorch. `training.siamese` makes one."""

from stream_er.encoding.siamese.embedding import SiameseEmbedding

__all__ = ["SiameseEmbedding"]
