# A training run under the KubeRay operator, 1.5.1 or later. See docs/clusters.md.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: azero-runs
spec:
  accessModes: [ReadWriteOnce] # only the head touches the run
  resources:
    requests: { storage: 200Gi }
---
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: azero
spec:
  entrypoint: azero train connect_four --out /runs/one --time 24h --gpus 2 --restarts 20
  backoffLimit: 10 # after the head is lost, a new cluster resumes the run from the volume
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: 2.61.0
    authOptions:
      mode: token # the operator makes a Secret, and gives it to every pod
    headGroupSpec:
      # The learner's. It offers Ray nothing, so that no actor takes its cores or its GPU.
      rayStartParams:
        num-cpus: "0"
        num-gpus: "0"
        resources: &no-tpu '"{\"TPU\": 0}"' # looking for TPUs would ask a cloud
      template:
        spec:
          securityContext: &user { runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000 }
          containers:
            - name: head
              image: &image registry.example/azero:0.1.0 # yours, from deploy/Dockerfile
              resources:
                limits: { cpu: 8, memory: 32Gi, nvidia.com/gpu: 1 }
              volumeMounts:
                - { name: runs, mountPath: /runs }
          volumes:
            - name: runs
              persistentVolumeClaim: { claimName: azero-runs }
    workerGroupSpecs:
      - groupName: self-play
        replicas: 2
        minReplicas: 0
        maxReplicas: 64
        rayStartParams:
          num-cpus: "15" # leaves a core to the inference process
          resources: *no-tpu
        template:
          spec:
            securityContext: *user
            containers:
              - name: worker
                image: *image
                resources:
                  limits: { cpu: 16, memory: 32Gi, nvidia.com/gpu: 1 }
