"""Results in words (`wording`), figures (`figures`) and as one web page (`page`)."""
