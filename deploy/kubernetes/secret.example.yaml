# The shape of the Secret. Keep the real one out of version control: see docs/guides/kubernetes.md.
apiVersion: v1
kind: Secret
metadata:
  name: stream-er
stringData:
  kafka-username: stream-er
  kafka-password: ""
  web-token: ""
  ca.pem: ""
