checkout: {email: [checkout@example.com]}
