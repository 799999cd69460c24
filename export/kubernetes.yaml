# Build and push the GPU image, set `image`, and put the export folder in the claim's volume.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rgbd-sod
spec:
  replicas: 1
  selector:
    matchLabels: {app: rgbd-sod}
  template:
    metadata:
      labels: {app: rgbd-sod}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8501"
        prometheus.io/path: /monitoring/prometheus/metrics
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: rgbd-sod-serving:2.20.0-gpu
          args: ["--xla_gpu_compilation_enabled=true"]
          ports:
            - {name: grpc, containerPort: 8500}
            - {name: http, containerPort: 8501}
          resources:
            requests: {cpu: "4", memory: 8Gi, nvidia.com/gpu: 1}
            limits: {cpu: "8", memory: 12Gi, nvidia.com/gpu: 1}
          # Metadata answers only once a version is loaded and warmed up.
          startupProbe:
            httpGet: {path: /v1/models/rgbd_sod/metadata, port: http}
            periodSeconds: 5
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /v1/models/rgbd_sod/metadata, port: http}
            timeoutSeconds: 5
          livenessProbe:
            tcpSocket: {port: grpc}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: models, mountPath: /models/rgbd_sod, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: models
          persistentVolumeClaim: {claimName: rgbd-sod-models, readOnly: true}
        - name: scratch
          emptyDir: {sizeLimit: 1Gi}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: rgbd-sod-models
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 5Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: rgbd-sod
spec:
  type: ClusterIP
  selector: {app: rgbd-sod}
  ports:
    - {name: grpc, port: 8500, targetPort: grpc}
    - {name: http, port: 8501, targetPort: http}
