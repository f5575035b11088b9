"""What an app is made of, and what its code is given. `troth.server` names the public part."""
