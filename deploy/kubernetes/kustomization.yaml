# See docs/guides/kubernetes.md. Make the Secret first, then: kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [workers.yaml, retrainer.yaml]
# Its name follows its content, so a change of settings restarts the pods.
configMapGenerator:
  - name: stream-er
    files: [settings.toml]
images:
  - name: stream-er
    newName: registry.example.com/stream-er
    newTag: 0.1.0
