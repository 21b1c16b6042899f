"""What runs behind `rota up`: every process of one machine, kept alive and stopped together."""
