name: in_the_bundle
version: 1.0.0
owner: nobody
columns: {n: {type: integer, min: 0}, at: {type: timestamp}}
