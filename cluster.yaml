# A cluster on AWS for Ray's launcher. docs/clusters.md leads from `ray up` to a trained model.
cluster_name: azero
max_workers: 12
idle_timeout_minutes: 5
auth_mode: token

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  # The learner's. It offers Ray nothing, so that no actor takes its cores or its GPU.
  head:
    resources: { CPU: 0, GPU: 0 }
    node_config:
      InstanceType: g5.2xlarge
      BlockDeviceMappings: &disk
        - { DeviceName: /dev/sda1, Ebs: { VolumeSize: 256 } }
  gpu_worker:
    min_workers: 1
    max_workers: 4
    resources: { CPU: 16, GPU: 1 }
    node_config:
      InstanceType: g5.4xlarge
      InstanceMarketOptions: { MarketType: spot }
      BlockDeviceMappings: *disk
  cpu_worker:
    min_workers: 0
    max_workers: 8
    resources: { CPU: 16 }
    node_config:
      InstanceType: c7a.4xlarge
      InstanceMarketOptions: { MarketType: spot }
      BlockDeviceMappings: *disk

# Run `ray up` in the checkout: every node gets a copy, and installs it.
file_mounts:
  ~/azero: .
rsync_exclude: ["**/.git", "**/.venv", "/runs"]
rsync_filter: [".gitignore"]

setup_commands:
  - test -x ~/uv/bin/uv || pip install --quiet --target ~/uv uv
  - ~/uv/bin/uv venv --allow-existing --python 3.11 ~/venv
  - ~/uv/bin/uv pip install --python ~/venv --reinstall-package azero "$HOME/azero[cluster,s3$(nvidia-smi >/dev/null 2>&1 && echo ,cuda)]"
  - grep -q venv/bin ~/.bashrc || echo 'export PATH="$HOME/venv/bin:$PATH"' >> ~/.bashrc
  - grep -q RAY_USAGE ~/.bashrc || echo 'export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled://' >> ~/.bashrc
head_setup_commands: []
worker_setup_commands: []

# The job server stays on the head's loopback, where `ray dashboard` reaches it through SSH.
head_start_ray_commands:
  - ray stop
  - ulimit -n 65536; RAY_JOB_STOP_WAIT_TIME_S=120 ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379
