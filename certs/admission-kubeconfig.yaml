# The user's name is the webhook that the certificate is shown to: its Service, or with webhook.url, HOST:PORT.
apiVersion: v1
kind: Config
users:
  - name: etcd-guard.etcd-guard.svc
    user:
      client-certificate: /etc/kubernetes/pki/admission-client.crt
      client-key: /etc/kubernetes/pki/admission-client.key
