# Alert rules for Prometheus. They expect Seqmark's servers to be scraped as the job `seqmark`.
groups:
  - name: seqmark
    rules:
      - alert: SeqmarkDown
        expr: up{job="seqmark"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: SeqmarkNotReady
        expr: seqmark_ready == 0 unless seqmark_store_gone_back == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot use its store, and will refuse once its blocks run out."

      - alert: SeqmarkStoreGoneBack
        expr: max by (job) (seqmark_store_gone_back) == 1
        for: 15s
        labels: { severity: critical }
        annotations:
          summary: "The store may have lost commits, and has not healed. Run `seqmark recover`."

      - alert: SeqmarkStoreHealed
        expr: time() - max by (job) (seqmark_store_healed_timestamp_seconds) < 3600
        labels: { severity: warning }
        annotations:
          summary: "The store went back, and the servers healed it. Run `seqmark status` to see why."

      - alert: SeqmarkMachineWithoutWitness
        expr: max by (job) (max_over_time(seqmark_machines_without_witness[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: "A machine draws with no witness, so the store could not heal. `seqmark witness list` names it."

      - alert: SeqmarkSequenceRefuses
        expr: max by (job, sequence, warning) (seqmark_sequence_warning{warning=~"exhausted|store-rewound"}) == 1
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.sequence }} issues nothing: {{ $labels.warning }}."

      - alert: SeqmarkDrawsRefused
        expr: sum by (job, sequence, token, code) (rate(seqmark_refused_total[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Draws from {{ $labels.sequence }} by {{ $labels.token }} keep failing as {{ $labels.code }}."

      - alert: SeqmarkSequenceRunningOut
        expr: max by (job, sequence, warning) (seqmark_sequence_warning{warning=~"running-out|past-ceiling"}) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.sequence }} needs more room: {{ $labels.warning }}."

      - alert: SeqmarkColumnAhead
        expr: max by (job, sequence) (seqmark_column_problems{problem="ahead"}) > 0
        labels: { severity: critical }
        annotations:
          summary: "A column holds an ID that {{ $labels.sequence }} could still issue. Run `seqmark check`."

      - alert: SeqmarkSupplyDry
        expr: max by (job, sequence, column, database) (seqmark_supply_keys_left) == 0
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: "INSERTs into {{ $labels.column }} in {{ $labels.database }} fail. Run `seqmark supplies`."

      - alert: SeqmarkSupplyLow
        expr: max by (job, sequence, column, database) (seqmark_supply_seconds_left) < 12 * 3600
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Without Seqmark, {{ $labels.column }} in {{ $labels.database }} would not last 12 hours."

      - alert: SeqmarkSupplyFailing
        expr: min by (job, sequence, column, database) (seqmark_supply_failing) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.column }} in {{ $labels.database }} cannot be stocked. Run `seqmark supplies`."

      - alert: SeqmarkSupplyWentBack
        expr: time() - max by (job, sequence, column, database) (seqmark_supply_went_back_timestamp_seconds) < 24 * 3600
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.column }} in {{ $labels.database }} may have given keys twice. `seqmark supplies` says which."

      - alert: SeqmarkColumnInDoubt
        expr: max by (job, sequence, problem) (seqmark_column_problems{problem!="ahead"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "A column that {{ $labels.sequence }} feeds is {{ $labels.problem }}. Run `seqmark check`."

      - alert: SeqmarkBackupTooOld
        expr: min by (job) (seqmark_backup_age_seconds / seqmark_backup_interval_seconds) > 2
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "No server has backed the store up for two intervals. Their logs say why."

      - alert: SeqmarkDrawsWait
        expr: histogram_quantile(0.99, rate(seqmark_draw_wait_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Draws at {{ $labels.instance }} are waiting for the store."
