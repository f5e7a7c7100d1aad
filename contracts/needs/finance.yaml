consumer: finance
description: The daily revenue report.
needs:
  daily_orders:
    freshness: {max_age: 26h}
    tolerance: 5%
    columns:
      order_id:   {type: string, required: true, unique: true}
      total:      {type: integer, required: true, min: 0}
      created_at: {type: timestamp, required: true}
