"""Where bytes live. A backend knows bytes and versions, never policy, lines or patterns."""
