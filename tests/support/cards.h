/* cards.h: cards that are not at hand, as their drivers describe them. They can be planned for. */
#pragma once

#include "gpu/device/discover.h"
#include "gpu/device/launcher.h"

enum { POSED_CARDS = 11 };

struct device_info posed_card(size_t number);

/* `name` is any part of the card's, such as "4090". Returns false if no card has it. */
bool posed_card_named(const char *name, struct device_info *card);

/* It moves no data, and reads zeros. The caller adds what it does with buffers and kernels. */
struct launcher posed_launcher(struct device *device);
