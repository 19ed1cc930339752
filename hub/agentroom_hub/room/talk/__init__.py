"""Messages, Requests, questions and permission prompts, and who has read them."""
