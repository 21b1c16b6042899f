"""The notifier: notices, mail, deliveries and expectations."""
