# Each looks at the whole folder, since a change to teams.yaml or a deleted file concerns other contracts.
- id: contracts-lint
  name: Lint data contracts
  entry: airflow-contracts lint
  args: [contracts]
  language: python
  pass_filenames: false
  always_run: true
- id: contracts-diff
  name: Stop breaking changes to data contracts
  entry: airflow-contracts diff
  args: [contracts, --ref, origin/HEAD]
  language: python
  pass_filenames: false
  always_run: true
- id: contracts-can-i-deploy
  name: Stop changes that break a consumer's needs
  entry: airflow-contracts can-i-deploy
  args: [contracts, --ref, origin/HEAD]
  language: python
  pass_filenames: false
  always_run: true
