"""Reading and answering a member's email, over IMAP, the Gmail API or Microsoft Graph."""
