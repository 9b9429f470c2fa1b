# Prometheus rules for kubetide's workers. docs/operating.md says what to do about each alert.
groups:
  - name: kubetide
    rules:
      - alert: KubetideNoWorker
        expr: absent(kubetide_worker_polling == 1)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No worker is taking tasks, so no window opens or closes.
          description: Run "kubetide doctor", and read the workers' logs.

      - alert: KubetideClusterUnreachable
        expr: max by (cluster) (kubetide_cluster_reachable) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No worker can reach cluster {{ $labels.cluster }}.
          description: Its sizes stay as they are until one can. Run "kubetide doctor".

      # These gauges move between workers, and are absent for a moment during each pass. max_over_time bridges that.
      - alert: KubetideHoldOverdue
        expr: max by (cluster) (max_over_time(kubetide_overdue_seconds[2m])) > 300
        labels: { severity: critical }
        annotations:
          summary: A hold in {{ $labels.cluster }} is more than 5 minutes past its end.
          description: '"kubetide doctor" names the targets, and "kubetide restore" puts their sizes back.'

      - alert: KubetideSweeperBlind
        expr: max by (cluster) (kubetide_cluster_reachable) == 1 unless on (cluster) last_over_time(kubetide_held_targets[2m])
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: No worker watches the holds in {{ $labels.cluster }}, so an overdue one would go unseen.
          description: Run "kubetide doctor".

      - alert: KubetideTargetsFailing
        expr: max by (cluster) (max_over_time(kubetide_failed_targets[2m]) + max_over_time(kubetide_problems[2m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Targets in {{ $labels.cluster }} cannot be read or changed.
          description: '"kubetide status" names them, with the cause.'

      - alert: KubetideTargetsContested
        expr: max by (cluster) (max_over_time(kubetide_contested_targets[2m])) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Another controller keeps undoing sizes in {{ $labels.cluster }}.
          description: '"kubetide status" names it, and the setting that ends the fight.'

      - alert: KubetideNotReadyInTime
        expr: max by (cluster, cause) (max_over_time(kubetide_not_ready_targets[2m])) > 0
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: Pods in {{ $labels.cluster }} are not Ready for their window ({{ $labels.cause }}).
          description: '"kubetide status" names the targets, with the cause.'

      - alert: KubetideWillNotFit
        expr: max by (cluster) (max_over_time(kubetide_unfit_windows[2m])) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A coming window in {{ $labels.cluster }} would pass a ResourceQuota or a LimitRange.
          description: '"kubetide status" says which, when, and by how much.'

      - alert: KubetideNotificationsFailing
        expr: |
          sum(increase(kubetide_notifications_total{outcome="failed"}[30m])) > 0
            unless sum(increase(kubetide_notifications_total{outcome="sent"}[30m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Notifications do not get through.
          description: The workers' logs name the channel, and what it answered.

      - alert: KubetideEdgeLate
        expr: |
          sum by (cluster) (increase(kubetide_edge_lateness_seconds_bucket{le="+Inf"}[30m]))
            > sum by (cluster) (increase(kubetide_edge_lateness_seconds_bucket{le=~"60(\\.0)?"}[30m]))
        labels: { severity: warning }
        annotations:
          summary: Sizes in {{ $labels.cluster }} changed more than a minute after a window's edge.
          description: Look for a gap in the workers' logs, a slow API server, or an order that waited for Ready pods.

      - alert: KubetideResizeEnding
        expr: max by (cluster) (max_over_time(kubetide_resizes_ending_targets[2m])) > 0
        labels: { severity: info }
        annotations:
          summary: A resize in {{ $labels.cluster }} reverts within 15 minutes.
          description: If it is still needed, run "kubetide extend" or "kubetide keep".
