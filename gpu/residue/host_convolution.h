/* host_convolution.h: convolution.h on GMP's integers. */
#pragma once

#include "gpu/residue/convolution.h"

void host_convolve(struct ring *ring, const struct convolution *convolution);
