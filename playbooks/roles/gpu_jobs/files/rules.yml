---
groups:
  - name: gpus
    rules:
      - alert: TrainingDown
        expr: max by (service) (up{service="training"}) == 0 or max by (service) (training_steps_done) == 0
        for: 2s
        labels: { severity: page }
        annotations: { summary: The training job makes no progress }
      - alert: TrainingSlow
        expr: max by (service) (training_kernel_ms) > 400
        labels: { severity: page }
        annotations: { summary: A training step takes over twice its usual time }
      - alert: GpuXid
        expr: max by (node, service) (DCGM_FI_DEV_XID_ERRORS) > 0
        labels: { severity: ticket }
        annotations: { summary: The driver has reported an Xid }
