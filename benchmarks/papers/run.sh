#!/bin/sh
# The papers' protocols, cut down to about three hours on one core. Stop it at any time: it resumes.
#
#     benchmarks/papers/run.sh mnist.npz cifar10-resnet18.npz
#
# The first argument is MNIST in any form that skactive reads ("mnist" downloads it), and
# cifar10_features.py makes the second. Runs are recorded under out/papers, and each results.csv is
# copied to results/ beside this script.
set -eu
mnist=${1:?give the MNIST data}
cifar=${2:?give the CIFAR-10 features}
results=$(dirname "$0")/results
mkdir -p "$results"

run() {
    name=$1
    shift
    skactive simulate "$@" --device cpu -o "out/papers/$name"
    cp "out/papers/$name/results.csv" "$results/$name.csv"
}

run lpdr-mnist "$mnist" --protocol lpdr-mnist --validation 0 --rounds 20 --seeds 3 --test 3000 \
    --strategies lpdr,random,entropy,mc-bald,mc-varr

for step in step-10 step-5; do
    run "mnist-$step" "$mnist" --protocol $step --model small-cnn --epochs 12 --lr 0.005 \
        --train-batch 32 --pool 3000 --batch 100 --test 5000
    run "cifar10-$step" "$cifar" --protocol $step --model linear --epochs 10 --lr 0.005
done

run scnn-step-10 "$mnist" --strategies random,bald+evt --imbalance step:10 --model scnn \
    --epochs 15 --initial 100 --batch 100 --rounds 3 --subsample 6000 --test 3000
