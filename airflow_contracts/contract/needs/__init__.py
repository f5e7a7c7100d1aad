"""What consumers need of contracts: the model, its loader, where its files are, and who uses which column."""
