# helm install ... --values certs/cert-manager.values.yaml
# cert-manager issues and renews the serving certificate. The guard copies the Secret's ca.crt to caBundle.
certificates:
  source: cert-manager
certManager:
  # Empty: the chart sets up a private CA. Or name an issuer that fills in ca.crt: {kind: ClusterIssuer, name: internal}
  issuerRef: {}
