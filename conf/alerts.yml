# Example Prometheus alert rules for a farm. They expect the scrape job to be called "owld".
groups:
  - name: owld
    rules:
      - alert: OwldFoundPrime
        expr: owld_unacknowledged_primes > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has found a prime; see owlctl status"

      - alert: OwldDown
        expr: up{job="owld"} == 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "owld on {{ $labels.instance }} does not answer"

      - alert: OwldGpuFailed
        expr: increase(owld_gpu_failures_total[2h]) > 2
        labels: { severity: warning }
        annotations:
          summary: "GPU {{ $labels.gpu }} of {{ $labels.instance }} keeps being set aside"

      - alert: OwldGpuErring
        expr: increase(owld_gpu_errors_total[1d]) > 3
        labels: { severity: warning }
        annotations:
          summary: "GPU {{ $labels.gpu }} of {{ $labels.instance }} errs; check its clocks and cooling"

      - alert: OwldGpuIdle
        expr: owld_gpu_state{state="idle"} == 1
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "GPU {{ $labels.gpu }} of {{ $labels.instance }} has no work"

      - alert: OwldDiskTrouble
        expr: owld_disk_trouble == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "The state directory of {{ $labels.instance }} is full or takes no writes"

      - alert: OwldResultsUnsent
        expr: owld_outbox_oldest_seconds > 86400 and owld_primenet_enabled == 1
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has held a result for over a day"

      # All that docs/farm.md lists under "Is all well?".
      - alert: OwldNeedsAttention
        expr: owld_healthy == 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} needs attention; see owlctl status"
