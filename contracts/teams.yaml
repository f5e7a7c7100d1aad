checkout: {email: [checkout@example.com]}
analytics: {email: [analytics@example.com]}
finance: {email: [finance@example.com]}
default: {email: [data-platform@example.com]}
