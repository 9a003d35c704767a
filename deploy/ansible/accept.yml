# Tests every host of the inventory at once, and writes the acceptance document. docs/tasks.md describes it.
#
#   ansible-playbook -i hosts.txt accept.yml -e gpuvet_order=order.toml
#
# With --limit it tests those hosts again, and keeps the reports of the others.
- name: Accept a delivery of GPU servers
  hosts: "{{ gpuvet_hosts | default('all') }}"
  gather_facts: false
  # A host that is down must reach the last tasks too, or nobody would write the document when all are down.
  ignore_unreachable: true
  vars:
    # Set any of the gpuvet_ variables with -e, or in the inventory.
    start_folder: "{{ lookup('env', 'PWD') }}"
    local_program: "{{ gpuvet_local_program | default('gpuvet') }}"
    out: "{{ [start_folder, gpuvet_out | default('acceptance')] | path_join }}"
    host_report: "{{ out }}/reports/{{ inventory_hostname }}.json"
    order_flags: "{{ ['--expect', gpuvet_order] if gpuvet_order is defined else [] }}"
    timeout_seconds: "{{ gpuvet_timeout_seconds | default(3600) | int }}"
    poll_seconds: "{{ gpuvet_poll_seconds | default(10) | int }}"

  tasks:
    - name: Prepare the control machine
      delegate_to: localhost
      become: false
      any_errors_fatal: true
      block:
        - name: Check the order before any host is loaded
          ansible.builtin.command:
            argv: "{{ [local_program, 'run', '--level', 'passive', '--only', 'software'] + order_flags }}"
            chdir: "{{ start_folder }}"
          register: order_check
          changed_when: false
          failed_when: order_check.rc not in [0, 1, 3]
          run_once: true

        - name: Find the program to copy
          ansible.builtin.shell:
            cmd: realpath -e "$(command -v {{ gpuvet_program | default(local_program) | quote }})"
            chdir: "{{ start_folder }}"
          register: program
          changed_when: false
          run_once: true

        - name: Make the folders for the reports
          ansible.builtin.file:
            path: "{{ out }}/reports/.earlier"
            state: directory
          run_once: true

        # gpuvet skips hidden folders, so an earlier report cannot stand for a host that is down now.
        - name: Put earlier reports aside
          ansible.builtin.command:
            argv: [mv, --backup=numbered, "{{ host_report }}", "{{ out }}/reports/.earlier/"]
            removes: "{{ host_report }}"

    - name: Test each host
      # Only root can read the chassis serial number and the kernel log.
      become: "{{ gpuvet_become | default(true) }}"
      block:
        - name: Make a folder on the host
          ansible.builtin.tempfile:
            state: directory
            path: "{{ gpuvet_remote_folder | default('/var/tmp') }}"
            prefix: gpuvet.
          register: work

        - name: Copy the program
          ansible.builtin.copy:
            src: "{{ program.stdout }}"
            dest: "{{ work.path }}/gpuvet"
            mode: "0755"
          when: work.path is defined

        # It runs in the background, so that all hosts run at once however few forks Ansible has.
        - name: Start gpuvet
          ansible.builtin.command:
            argv: >-
              {{ [work.path ~ '/gpuvet', 'run', '--level', gpuvet_level | default('burn'), '--out', work.path,
                  '--hostname', inventory_hostname, '--format', 'brief', '--quiet'] + gpuvet_flags | default([]) }}
          environment: "{{ gpuvet_environment | default({}) }}"
          async: "{{ timeout_seconds }}"
          poll: 0
          register: started
          when: work.path is defined

        - name: Wait for the verdict
          ansible.builtin.async_status:
            jid: "{{ started.ansible_job_id }}"
          register: run
          until: run.finished | default(true)
          retries: "{{ timeout_seconds | int // poll_seconds | int + 2 }}"
          delay: "{{ poll_seconds }}"
          # A verdict of fail or incomplete is in the report. So is the progress of a run that was cut short.
          failed_when: run.rc | default(0) == 2
          ignore_errors: true
          when: started.ansible_job_id is defined

        - name: Fetch the report
          ansible.builtin.fetch:
            src: "{{ work.path }}/report.json"
            dest: "{{ host_report }}"
            flat: true
          register: fetched
          when: work.path is defined

        - name: Remove the folder on the host
          ansible.builtin.file:
            path: "{{ work.path }}"
            state: absent
          when: fetched.dest is defined
      rescue:
        - name: Go on without this host's report
          ansible.builtin.debug:
            msg: "{{ ansible_failed_task.name }}: {{ ansible_failed_result.msg | default('it failed') }}"

    - name: Write the document
      delegate_to: localhost
      become: false
      run_once: true
      vars:
        compare: "{{ [local_program, 'compare', out ~ '/reports', '--roster', out ~ '/roster.txt'] + order_flags }}"
      block:
        - name: Write the roster
          ansible.builtin.copy:
            content: "{{ groups[gpuvet_hosts | default('all')] | join('\n') }}\n"
            dest: "{{ out }}/roster.txt"
            mode: "0644"

        - name: Put an earlier document aside
          ansible.builtin.command:
            argv: [mv, --backup=numbered, "{{ out }}/acceptance.html", "{{ out }}/reports/.earlier/"]
            removes: "{{ out }}/acceptance.html"

        - name: Write acceptance.html
          ansible.builtin.command:
            argv: "{{ compare + ['--format', 'html', '--to', out ~ '/acceptance.html'] }}"
            chdir: "{{ start_folder }}"
          register: document
          failed_when: document.rc not in [0, 1, 3]

        - name: Get the verdict
          ansible.builtin.command:
            argv: "{{ compare + ['--format', 'brief'] }}"
            chdir: "{{ start_folder }}"
          register: verdict
          changed_when: false
          failed_when: false

        - name: Fail unless every host is accepted
          ansible.builtin.assert:
            that: verdict.rc == 0
            success_msg: "{{ verdict.stdout }}. See {{ out }}/acceptance.html"
            fail_msg: "{{ verdict.stdout }}. See {{ out }}/acceptance.html"
