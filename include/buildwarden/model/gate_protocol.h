/*
 * What the gate and the governor say to each other, over one SOCK_SEQPACKET connection for each
 * job. The governor reads the job's arguments from /proc, so the gate needs no knowledge of them.
 *
 *   gate                         governor
 *   READY                  ->
 *                          <-    PASS (not a job), or in its own time START
 *   INTERRUPTED            ->    if the build tool signals the job
 *   ENDED                  ->
 *                          <-    after a failure only: FINISH, or AGAIN and so back to READY
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define BW_GATE_SOCKET_VARIABLE "BUILDWARDEN_GATE"
#define BW_GATE_PROGRAMS_VARIABLE "BUILDWARDEN_GATE_PROGRAMS" /* names, separated by colons */
#define BW_GATE_JOB_VARIABLE "BUILDWARDEN_GATE_JOB" /* within a job: the pid of its keeper */

/* A package upgrade can put a new gate under an old governor. They then ignore each other. */
#define BW_GATE_PROTOCOL 1

enum bw_gate_report_type {
    BW_GATE_READY,
    BW_GATE_INTERRUPTED,
    BW_GATE_ENDED,
};

struct bw_gate_report {
    uint32_t protocol;
    enum bw_gate_report_type type;
    uint32_t has_children; /* from before it was a compiler, as with 2> >(tee log) */
    int32_t wait_status;
    uint32_t saw_kill; /* some process of the job died of SIGKILL */
    uint64_t cpu_ms;
    uint64_t largest_process_bytes;
};

enum bw_gate_order_type {
    BW_GATE_PASS,
    BW_GATE_START,
    BW_GATE_FINISH,
    BW_GATE_AGAIN,
};

/* Only as much of `outputs` is sent as is used. */
struct bw_gate_order {
    enum bw_gate_order_type type;
    bool rerunnable;
    char outputs[8192]; /* paths, each ending with a NUL, and then an empty one */
};
