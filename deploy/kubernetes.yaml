# One primary and three replicas, which share only a bucket. See docs/deploying.md.
# These are checked against Kubernetes' schemas, but have not run on a cluster.
apiVersion: v1
kind: ConfigMap
metadata:
  name: wordkin
data:
  BACKUP: s3://my-bucket/wordkin
  AWS_REGION: us-east-1
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: wordkin-primary
spec:
  serviceName: wordkin-primary
  replicas: 1 # a backup has one writer
  selector:
    matchLabels: {app: wordkin, role: primary}
  template:
    metadata:
      labels: {app: wordkin, role: primary}
    spec:
      enableServiceLinks: false # or the service `wordkin` would set WORDKIN_PORT to a URL
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: wordkin
          image: wordkin
          args: [serve, --backup-to, $(BACKUP)]
          envFrom:
            - configMapRef: {name: wordkin}
            - secretRef: {name: wordkin}
          ports:
            - {name: http, containerPort: 8000}
          startupProbe: # an empty disk is restored before it listens
            httpGet: {path: /health, port: http}
            periodSeconds: 5
            failureThreshold: 360
          readinessProbe:
            httpGet: {path: /ready, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {cpu: "4", memory: 8Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 50Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: wordkin-replica
spec:
  replicas: 3
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  selector:
    matchLabels: {app: wordkin, role: replica}
  template:
    metadata:
      labels: {app: wordkin, role: replica}
    spec:
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: wordkin
          image: wordkin
          args: [serve, --follow, $(BACKUP)]
          envFrom:
            - configMapRef: {name: wordkin}
            - secretRef: {name: wordkin}
          ports:
            - {name: http, containerPort: 8000}
          startupProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /ready, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            preStop: # so that the service stops sending requests before the server stops taking them
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {cpu: "2", memory: 4Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: data, emptyDir: {sizeLimit: 20Gi}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: wordkin-replica
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: wordkin, role: replica}
---
apiVersion: v1
kind: Service
metadata:
  name: wordkin # for queries
spec:
  selector: {app: wordkin, role: replica}
  ports:
    - {name: http, port: 8000, targetPort: http}
---
apiVersion: v1
kind: Service
metadata:
  name: wordkin-primary # for jobs, promotions and changes of stock
spec:
  selector: {app: wordkin, role: primary}
  ports:
    - {name: http, port: 8000, targetPort: http}
