"""The marketplace. Nothing else imports it: the hub and the command name it where they need it."""
