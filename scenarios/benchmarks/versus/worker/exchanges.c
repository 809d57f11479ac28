#include "exchanges.h"

#include <bulkhead.h>
#include <stdio.h>

#include "../../workloads/common.h"
#include "../sizes.h"
#include "functions.h"

enum { MISSION_SEED = 0 }; /* Ground control has its mission before any order comes. */

static struct bh_topic out, in;

static union {
    struct mission_request request;
    struct scan scan;
} question;

bool exchanges_open(const char *side, bool is_peer)
{
    char questions[BH_NAME_BYTES], answers[BH_NAME_BYTES];
    snprintf(questions, sizeof questions, "%.15s-questions", side);
    snprintf(answers, sizeof answers, "%.15s-answers", side);
    return bh_advertise(&out, is_peer ? answers : questions) == BH_OK &&
           bh_subscribe(&in, is_peer ? questions : answers) == BH_OK;
}

static int next_message(void *message, size_t capacity, uint64_t deadline_ns)
{
    int status = bh_wait((struct bh_source *[]){&in.source}, 1, deadline_ns);
    return status < 0 ? status : bh_receive(&in, message, capacity, NULL);
}

void exchanges_serve(void)
{
    static struct uplink uplink;
    static struct map map;
    upload_mission(&uplink, MISSION_SEED);
    for (int bytes; (bytes = next_message(&question, sizeof question, BH_NEVER)) >= 0;) {
        struct mission_item item;
        if (bytes != sizeof question.request) {
            map_anew(&map, &question.scan);
            bh_publish(&out, &(uint32_t){clearance2(&map, question.scan.origin)}, sizeof(uint32_t));
        } else if (uplink_serve(&uplink, question.request.index, &item)) {
            bh_publish(&out, &item, sizeof item);
        }
    }
}

static bool ask(size_t bytes, void *answer, size_t answer_bytes)
{
    bh_publish(&out, &question, bytes);
    return next_message(answer, answer_bytes, bh_now_ns() + BH_SECOND) == (int)answer_bytes;
}

uint64_t drone_mission_topics(uint32_t seed)
{
    uint32_t state = seed;
    uint64_t checksum = seed;
    for (unsigned number = 0; number < MISSION_REQUESTS; number++) {
        struct mission_item item;
        question.request.index = draw(&state) % UPLINK_OBJECTIVES;
        if (!ask(sizeof question.request, &item, sizeof item))
            break;
        checksum = fold_item(checksum, &item);
    }
    return checksum;
}

uint64_t drone_scan_topics(uint32_t seed)
{
    uint32_t state = seed;
    uint64_t checksum = seed;
    for (unsigned number = 0; number < SCANS_SENT; number++) {
        uint32_t answer;
        draw_scan(&question.scan, &state);
        question.scan.origin = (struct vec){0, 0};
        if (!ask(scan_bytes(&question.scan), &answer, sizeof answer))
            break;
        checksum = fold(checksum, answer);
    }
    return checksum;
}
