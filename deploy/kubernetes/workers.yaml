apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: stream-er-worker
spec:
  replicas: 3
  serviceName: stream-er # unused: workers find each other through Kafka
  podManagementPolicy: Parallel # Kafka shares out the work, so none waits for another
  selector:
    matchLabels: {app.kubernetes.io/name: stream-er, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: stream-er, app.kubernetes.io/component: worker}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: stream-er, app.kubernetes.io/component: worker}
      containers:
        - name: worker
          image: stream-er
          args: [worker, --state, /data/worker]
          env:
            - {name: STREAM_ER_SETTINGS, value: /etc/stream-er/settings/settings.toml}
            - {name: STREAM_ER_WEB__HOST, value: 0.0.0.0}
            - name: STREAM_ER_WEB__ADVERTISED_HOST
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - name: STREAM_ER_WEB__TOKEN
              valueFrom: {secretKeyRef: {name: stream-er, key: web-token}}
            - name: STREAM_ER_KAFKA__SECURITY__USERNAME
              valueFrom: {secretKeyRef: {name: stream-er, key: kafka-username}}
            - name: STREAM_ER_KAFKA__SECURITY__PASSWORD
              valueFrom: {secretKeyRef: {name: stream-er, key: kafka-password}}
          ports:
            - {name: web, containerPort: 8765}
          # An hour, since a worker with an empty disk compiles and then rebuilds from Kafka.
          startupProbe:
            httpGet: {path: /health, port: web}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 720
          livenessProbe:
            httpGet: {path: /health, port: web}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /ready, port: web}
            periodSeconds: 10
            timeoutSeconds: 10
          resources:
            requests: {cpu: "1", memory: 4Gi}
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
  # A volume that nothing runs on is never purged, so it would keep deleted records.
  persistentVolumeClaimRetentionPolicy: {whenScaled: Delete, whenDeleted: Retain}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 20Gi}}
---
# The console and the API, through any worker that is ready.
apiVersion: v1
kind: Service
metadata:
  name: stream-er
spec:
  selector: {app.kubernetes.io/name: stream-er, app.kubernetes.io/component: worker}
  ports: [{name: web, port: 8765, targetPort: web}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: stream-er-worker
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: stream-er, app.kubernetes.io/component: worker}
