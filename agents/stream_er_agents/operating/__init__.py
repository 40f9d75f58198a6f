"""What an operator's commands read from the topics, with or without a worker running."""
