"""After a reply that saved nothing, finds the facts in the user's message and saves them."""
