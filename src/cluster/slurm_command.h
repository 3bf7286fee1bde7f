#pragma once

#include "cluster/slurm_conf.h"
