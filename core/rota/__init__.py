"""What two or more of Rota's services need."""
