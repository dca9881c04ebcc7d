# Servers and workers on a PostgreSQL database and an S3 bucket that already exist. See docs/operations.md.
#
# Push an image built from the Dockerfile, put its name in both Deployments, and then:
#
#   kubectl create secret generic fitd \
#     --from-literal=FITD_ADMIN_KEY=... --from-literal=FITD_DATABASE_URL=postgres://... \
#     --from-literal=FITD_BLOB_URL=s3://BUCKET --from-literal=AWS_REGION=... \
#     --from-literal=AWS_ACCESS_KEY_ID=... --from-literal=AWS_SECRET_ACCESS_KEY=...
#   kubectl apply -f examples/deploy/kubernetes.yaml

apiVersion: apps/v1
kind: Deployment
metadata:
  name: fitd-server
spec:
  replicas: 2
  selector:
    matchLabels: { app: fitd, role: server }
  template:
    metadata:
      labels: { app: fitd, role: server }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: { runAsNonRoot: true, fsGroup: 10001, seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: fitd
          image: registry.example.com/fitd:0.2.0
          args: [serve, --workers, "0", --log-format, json]
          envFrom: [{ secretRef: { name: fitd } }]
          ports: [{ name: http, containerPort: 8420 }]
          startupProbe: { httpGet: { path: /readyz, port: http }, periodSeconds: 2, failureThreshold: 60 }
          # Not /readyz: a database outage would take every server out, although they can still predict.
          readinessProbe: { httpGet: { path: /healthz, port: http } }
          livenessProbe: { httpGet: { path: /healthz, port: http } }
          # Gives the Service time to stop sending requests.
          lifecycle: { preStop: { exec: { command: [sleep, "5"] } } }
          resources: { requests: { cpu: 500m, memory: 512Mi }, limits: { memory: 2Gi } }
          securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: [ALL] } }
          volumeMounts: [{ name: scratch, mountPath: /data }]
      volumes: [{ name: scratch, emptyDir: {} }]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: fitd-worker
spec:
  replicas: 2
  selector:
    matchLabels: { app: fitd, role: worker }
  template:
    metadata:
      labels: { app: fitd, role: worker }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: { runAsNonRoot: true, fsGroup: 10001, seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: fitd
          image: registry.example.com/fitd:0.2.0
          args: [serve, --threads, "4", --memory-limit, 6GiB, --log-format, json]
          envFrom: [{ secretRef: { name: fitd } }]
          ports: [{ name: http, containerPort: 8420 }]
          startupProbe: { httpGet: { path: /readyz, port: http }, periodSeconds: 2, failureThreshold: 60 }
          livenessProbe: { httpGet: { path: /healthz, port: http } }
          resources: { requests: { cpu: "4", memory: 8Gi }, limits: { memory: 8Gi } }
          securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: [ALL] } }
          volumeMounts: [{ name: scratch, mountPath: /data }]
      volumes: [{ name: scratch, emptyDir: {} }]
---
apiVersion: v1
kind: Service
metadata:
  name: fitd
spec:
  selector: { app: fitd, role: server }
  ports: [{ name: http, port: 8420, targetPort: http }]
