# A daemon for each GPU, at gpuserve-N.gpuserve.gpuserve.svc:7460. Set the image and the replicas.
apiVersion: v1
kind: Namespace
metadata:
  name: gpuserve
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
# The service is headless because each daemon has its own buffers, so a client must keep to one.
apiVersion: v1
kind: Service
metadata:
  name: gpuserve
  namespace: gpuserve
spec:
  clusterIP: None
  # Unready daemons stay reachable: they say why they are not ready, and still return results.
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
      # This covers --drain-timeout, and the further 15 s that the daemon may take to exit.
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
          # Starting loads every durable buffer, so this allows an hour.
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            failureThreshold: 1800
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          # This probe is lenient: the daemon recovers from a lost device by itself, and restarting
          # the pod loses buffers.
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
