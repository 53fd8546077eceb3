# A file in the folder .etcd-guard of snapshots.dir, as JSON, and the content of the file that it is for.
receipt:
  file: cp3.db
  quorum: control-plane
  takenAt: '2030-01-01T00:00:00.000Z'
  content: '36:6161616161616161616161616161616161616161616161616161616161616161'
content: dataaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
