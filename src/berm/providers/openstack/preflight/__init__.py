"""What a plan is checked for before anything changes, and the order that configurations leave out."""
