"""Real servers, stand-ins for other people's services, and the fixtures that start them."""
