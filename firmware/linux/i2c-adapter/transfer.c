// SPDX-License-Identifier: GPL-2.0
/* Transactions. Linux's I2C core lets one at a time into an adapter. */
#include "abi/status.h"
#include "adapter.h"

enum {
    REQUEST_HEAD_BYTES = offsetof(struct bh_i2c_request, data),
    REPLY_HEAD_BYTES = offsetof(struct bh_i2c_reply, data),
    GREETING_MS = 20,
};

static void hear(void *context, const void *message, size_t bytes)
{
    struct adapter *adapter = context;
    const struct bh_i2c_reply *reply = message;
    if (bytes < REPLY_HEAD_BYTES || bytes > sizeof(*reply) ||
        reply->read_bytes > bytes - REPLY_HEAD_BYTES)
        return;
    if (reply->tag && cmpxchg(&adapter->awaited, reply->tag, 0) == reply->tag) {
        memcpy(&adapter->reply, reply, bytes);
        complete(&adapter->answered);
    }
    if (adapter->line.interrupt)
        line_follow(&adapter->line, reply->is_interrupting, !reply->tag);
}

/* What was read is in the adapter's reply. */
static int exchange(struct adapter *adapter, struct bh_i2c_request *request, unsigned long jiffies)
{
    request->tag = adapter->last_tag = adapter->last_tag % U32_MAX + 1;
    reinit_completion(&adapter->answered);
    smp_store_release(&adapter->awaited, request->tag);
    int error = bulkhead_ask(adapter->out, request, REQUEST_HEAD_BYTES + request->write_bytes,
                             adapter->in, &adapter->answered, jiffies);
    if (error && xchg(&adapter->awaited, 0))
        return error;
    if (error) /* The reply came in that very moment. */
        wait_for_completion(&adapter->answered);
    smp_rmb();
    switch (adapter->reply.status) {
    case BH_OK:
        return adapter->reply.read_bytes == request->read_bytes ? 0 : -EPROTO;
    case BH_E_NACK:
        return -ENXIO;
    case BH_E_DENIED:
        return -EACCES;
    default:
        return -EIO;
    }
}

bool bus_answers(struct adapter *adapter)
{
    struct bh_i2c_request nothing = {.address = adapter->chip.addr};
    return exchange(adapter, &nothing, msecs_to_jiffies(GREETING_MS)) != -ETIMEDOUT;
}

/* By the quirks it is a write, a read, or the one and then the other, and each fits. */
static int transfer(struct i2c_adapter *i2c, struct i2c_msg *messages, int count)
{
    struct adapter *adapter = container_of(i2c, struct adapter, i2c);
    const struct i2c_msg *first = &messages[0], *last = &messages[count - 1];
    if ((first->flags | last->flags) & (I2C_M_TEN | I2C_M_RECV_LEN))
        return -EOPNOTSUPP;
    struct bh_i2c_request request = {.address = first->addr};
    if (!(first->flags & I2C_M_RD)) {
        request.write_bytes = first->len;
        memcpy(request.data, first->buf, first->len);
    }
    if (last->flags & I2C_M_RD)
        request.read_bytes = last->len;
    int error = exchange(adapter, &request, i2c->timeout);
    if (error)
        return error;
    memcpy(last->buf, adapter->reply.data, request.read_bytes);
    return count;
}

/* A short cut for the commonest calls. The core makes the others out of plain transfers. */
static int transfer_smbus(struct i2c_adapter *i2c, u16 address, unsigned short flags,
                          char direction, u8 command, int kind, union i2c_smbus_data *data)
{
    struct adapter *adapter = container_of(i2c, struct adapter, i2c);
    bool is_byte = kind == I2C_SMBUS_BYTE_DATA;
    if ((!is_byte && kind != I2C_SMBUS_I2C_BLOCK_DATA) || flags & (I2C_CLIENT_PEC | I2C_M_TEN))
        return -EOPNOTSUPP;
    u8 *content = is_byte ? &data->byte : &data->block[1];
    u8 bytes = is_byte ? 1 : data->block[0];
    if (bytes > I2C_SMBUS_BLOCK_MAX)
        return -EINVAL;
    static_assert(1 + I2C_SMBUS_BLOCK_MAX <= BH_I2C_BYTES);
    struct bh_i2c_request request = {.address = address, .write_bytes = 1, .data = {command}};
    if (direction == I2C_SMBUS_WRITE) {
        request.write_bytes += bytes;
        memcpy(&request.data[1], content, bytes);
        return exchange(adapter, &request, i2c->timeout);
    }
    request.read_bytes = bytes;
    int error = exchange(adapter, &request, i2c->timeout);
    if (!error)
        memcpy(content, adapter->reply.data, bytes);
    return error;
}

static u32 functionality(struct i2c_adapter *i2c)
{
    return I2C_FUNC_I2C | I2C_FUNC_SMBUS_EMUL;
}

static const struct i2c_algorithm algorithm = {
    .xfer = transfer,
    .smbus_xfer = transfer_smbus,
    .functionality = functionality,
};

static const struct i2c_adapter_quirks quirks = {
    .flags = I2C_AQ_COMB_WRITE_THEN_READ,
    .max_write_len = BH_I2C_BYTES,
    .max_read_len = BH_I2C_BYTES,
    .max_comb_1st_msg_len = BH_I2C_BYTES,
    .max_comb_2nd_msg_len = BH_I2C_BYTES,
};

int transfer_open(struct adapter *adapter)
{
    adapter->i2c.algo = &algorithm;
    adapter->i2c.quirks = &quirks;
    init_completion(&adapter->answered);

    char topic[2 * BH_NAME_BYTES];
    snprintf(topic, sizeof(topic), "%s-to-bus", adapter->name);
    adapter->out = bulkhead_advertise(topic);
    if (IS_ERR(adapter->out))
        return (int)PTR_ERR(adapter->out);
    snprintf(topic, sizeof(topic), "%s-from-bus", adapter->name);
    adapter->in = bulkhead_subscribe(topic, hear, adapter);
    if (IS_ERR(adapter->in))
        bulkhead_close(adapter->out);
    return PTR_ERR_OR_ZERO(adapter->in);
}
