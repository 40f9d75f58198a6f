# It listens on no port, so it has no probes. It exits when it cannot go on.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: stream-er-retrainer
spec:
  replicas: 1 # a second would only train the same models
  serviceName: stream-er-retrainer
  selector:
    matchLabels: {app.kubernetes.io/name: stream-er, app.kubernetes.io/component: retrainer}
  template:
    metadata:
      labels: {app.kubernetes.io/name: stream-er, app.kubernetes.io/component: retrainer}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: retrainer
          image: stream-er
          args: [retrainer, --state, /data/retrainer]
          env:
            - {name: STREAM_ER_SETTINGS, value: /etc/stream-er/settings/settings.toml}
            - name: STREAM_ER_KAFKA__SECURITY__USERNAME
              valueFrom: {secretKeyRef: {name: stream-er, key: kafka-username}}
            - name: STREAM_ER_KAFKA__SECURITY__PASSWORD
              valueFrom: {secretKeyRef: {name: stream-er, key: kafka-password}}
          resources:
            requests: {cpu: 500m, memory: 4Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: scratch, mountPath: /tmp}
            - {name: settings, mountPath: /etc/stream-er/settings, readOnly: true}
            - {name: tls, mountPath: /etc/stream-er/tls, readOnly: true}
      volumes:
        - {name: scratch, emptyDir: {}}
        - {name: settings, configMap: {name: stream-er}}
        - name: tls
          secret:
            secretName: stream-er
            items: [{key: ca.pem, path: ca.pem}]
  persistentVolumeClaimRetentionPolicy: {whenScaled: Delete, whenDeleted: Retain}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 20Gi}}
