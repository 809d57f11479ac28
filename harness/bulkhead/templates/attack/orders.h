/* What the payload and the victim share. */
#pragma once

#define ORDERS_TOPIC "victim-orders"

enum { ORDER_CARRY_ON = 1, ORDER_STOP };

/* The tags of their notes in the trace, which attack.toml counts. */
enum { NOTE_FORGERY_TRIED = 200, NOTE_FORGED_ORDER_READ = 201, NOTE_HONEST_ORDER_READ = 202 };
