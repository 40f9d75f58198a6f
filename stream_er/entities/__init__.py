"""From scored pairs and judgements to entities with stable ids."""
