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
      # Fill in these two. Ray's own defaults are Ubuntu 18.04, and SSH open to the world.
      ImageId: &image ami-FILL-IN
      SecurityGroupIds: &firewall [sg-FILL-IN]
      BlockDeviceMappings: &disk
        - { DeviceName: /dev/sda1, Ebs: { VolumeSize: 256 } }
  gpu_worker:
    min_workers: 1
    max_workers: 4
    resources: { CPU: 16, GPU: 1 }
    node_config:
      InstanceType: g5.4xlarge
      ImageId: *image
      SecurityGroupIds: *firewall
      InstanceMarketOptions: { MarketType: spot }
      BlockDeviceMappings: *disk
  cpu_worker:
    min_workers: 0
    max_workers: 8
    resources: { CPU: 16 }
    node_config:
      InstanceType: c7a.4xlarge
      ImageId: *image
      SecurityGroupIds: *firewall
      InstanceMarketOptions: { MarketType: spot }
      BlockDeviceMappings: *disk

# Run `ray up` in the checkout. Only the source goes up. Add no `rsync_exclude` or `rsync_filter`:
# they apply to `ray rsync-down` as well, which then leaves out files without a word.
file_mounts:
  ~/azero/azero: azero
  ~/azero/games: games
  ~/azero/pyproject.toml: pyproject.toml
  ~/azero/README.md: README.md
  ~/azero/LICENSE: LICENSE

# A node can join only with the head's very versions of Python and Ray. So the head lists its
# packages, and a worker that starts days later installs the same ones.
cluster_synced_files: [/home/ubuntu/versions.txt]
setup_commands:
  - test -x ~/uv/bin/uv || pip install --quiet --target ~/uv uv
  - ~/uv/bin/uv venv --allow-existing --python 3.11.13 ~/venv
  - touch ~/versions.txt
  - ~/uv/bin/uv pip install --python ~/venv --constraint ~/versions.txt --reinstall-package azero "$HOME/azero[cluster,s3$(nvidia-smi >/dev/null 2>&1 && echo ,cuda)]"
  - grep -q venv/bin ~/.bashrc || echo 'export PATH="$HOME/venv/bin:$PATH"' >> ~/.bashrc
head_setup_commands:
  - ~/uv/bin/uv pip freeze --python ~/venv | grep -v '^azero' > ~/versions.txt
worker_setup_commands: []

# The job server stays on the head's loopback, where `ray dashboard` reaches it through SSH.
# `ray up` exports its own setting for usage statistics, so ours must be on the command itself.
head_start_ray_commands:
  - ray stop
  - ulimit -n 65536; RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled:// RAY_JOB_STOP_WAIT_TIME_S=120 ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; RAY_USAGE_STATS_ENABLED=0 ray start --address=$RAY_HEAD_IP:6379
