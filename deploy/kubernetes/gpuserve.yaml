# A daemon for each GPU, at gpuserve-N.gpuserve.gpuserve.svc:7460. Set the image and the replicas.
apiVersion: v1
kind: Namespace
metadata:
  name: gpuserve
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
# Headless, since the daemons hold different buffers: a client must always reach the same one.
apiVersion: v1
kind: Service
metadata:
  name: gpuserve
  namespace: gpuserve
spec:
  clusterIP: None
  # A daemon that is not ready says why, and one that is stopping still hands out results.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: gpuserve
  ports:
    - name: http
      port: 7460
      targetPort: http
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: gpuserve
  namespace: gpuserve
spec:
  replicas: 3
  serviceName: gpuserve
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: gpuserve
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gpuserve
    spec:
      # Where NVIDIA's runtime is not the nodes' default, add runtimeClassName: nvidia.
      automountServiceAccountToken: false
      # Services would otherwise set variables that start with GPUSERVE_, as our settings do.
      enableServiceLinks: false
      # The drain, and the 15 s that the daemon allows itself after it.
      terminationGracePeriodSeconds: 50
      tolerations:
        - key: nvidia.com/gpu
          operator: Exists
          effect: NoSchedule
      securityContext:
        runAsNonRoot: true
        runAsUser: 7460
        runAsGroup: 7460
        fsGroup: 7460
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: gpuserve
          image: registry.example.org/gpuserve:latest
          args: [--drain-timeout=30, --log-format=json]
          ports:
            - name: http
              containerPort: 7460
          resources:
            requests:
              cpu: "2"
              memory: 8Gi
            limits:
              memory: 8Gi
              nvidia.com/gpu: 1
          # A start reads every durable buffer. This gives it an hour.
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            failureThreshold: 1800
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          # Patient, since the daemon recovers from a lost device itself, and a restart loses buffers.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: state, mountPath: /var/lib/gpuserve}
            - {name: tokens, mountPath: /etc/gpuserve, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tokens
          secret:
            secretName: gpuserve-tokens
            defaultMode: 0440
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            # Room for every durable buffer, and for the largest of them twice.
            storage: 200Gi
