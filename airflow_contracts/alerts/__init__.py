"""Who is told what, in which words. Delivery is the provider's job."""
