"""Mail and the assistant, against real mail servers and a scripted model, all on loopback."""
