CREATE TABLE t (id bigint, n bigint, at timestamp, _contract_batch varchar(250), _contract_load varchar(64));
INSERT INTO t VALUES
  (1, 1, '2026-10-20 03:42:00', 'sample/inbox/gate[0]/run', '2026-10-20T09:00:00/20261231T105300252889-f99194b1'),
  (2, 2, NULL, 'sample/inbox/gate[0]/run', '2026-10-20T09:00:00/20261231T105300252889-f99194b1'),
  (3, 3, NULL, 'sample/inbox/gate[1]/run', '2026-10-20T09:00:00/20261231T105306426803-f5a76eca'),
  (4, -1, NULL, 'sample/inbox/gate[1]/run', '2026-10-20T09:00:00/20261231T105306762188-6c3557fc')
