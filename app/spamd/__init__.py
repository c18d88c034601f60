"""SpamAssassin's spamd protocol, by which spamc, Exim and others ask for a verdict."""
