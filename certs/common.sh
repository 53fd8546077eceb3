# Shared by the recipes. The new key exists only in a private folder, until the script ends.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# sign CA_CERT CA_KEY DAYS EXTENSIONS
sign() {
  printf 'basicConstraints=critical,CA:false\nkeyUsage=critical,digitalSignature\n%s\n' "$4" >"$work/extensions"
  openssl ecparam -name prime256v1 -genkey -noout -out "$work/tls.key"
  openssl req -new -key "$work/tls.key" -subj /CN=etcd-guard -out "$work/request"
  openssl x509 -req -in "$work/request" -CA "$1" -CAkey "$2" -set_serial "0x01$(openssl rand -hex 16)" \
    -days "$3" -sha256 -extfile "$work/extensions" -out "$work/tls.crt"
}

# print_secret NAME CA_CERT
print_secret() {
  cat <<SECRET
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  name: $1
data:
  ca.crt: $(openssl base64 -A -in "$2")
  tls.crt: $(openssl base64 -A -in "$work/tls.crt")
  tls.key: $(openssl base64 -A -in "$work/tls.key")
SECRET
}
