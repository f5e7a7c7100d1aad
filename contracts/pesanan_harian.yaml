# yaml-language-server: $schema=../airflow_contracts/contract/contract.schema.json
nama: pesanan_harian
versi: 1
pemilik: checkout
konsumen: [analytics, finance]
sla_freshness_jam: 24
kolom:
  order_id:    {tipe: string, wajib: true, unik: true}
  pelanggan:   {tipe: string, wajib: true, pii: direct}
  total:       {tipe: integer, wajib: true, min: 0, maks: 50000000}
  status:      {tipe: string, wajib: true, nilai_diizinkan: [baru, dibayar, kirim, selesai]}
  dibuat_pada: {tipe: timestamp, wajib: true}
